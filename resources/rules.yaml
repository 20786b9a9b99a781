# Default settings, by process name. A user's config.yaml and choices override them.
version: 1
apps:
  # Never held, and given room while the user is at the keyboard.
  Xorg: {compositor: true}
  Xwayland: {compositor: true}
  gnome-shell: {compositor: true}
  mutter: {compositor: true}
  kwin_x11: {compositor: true}
  kwin_wayland: {compositor: true}
  sway: {compositor: true}
  Hyprland: {compositor: true}
  niri: {compositor: true}
  labwc: {compositor: true}
  wayfire: {compositor: true}
  weston: {compositor: true}
  cosmic-comp: {compositor: true}
  cinnamon: {compositor: true}
  xfwm4: {compositor: true}
  marco: {compositor: true}
  picom: {compositor: true}
  gamescope: {compositor: true}
  gamescope-wl: {compositor: true}
  vrcompositor: {compositor: true}
  monado-service: {compositor: true}
  wivrn-server: {compositor: true}

  # Screen recorders and calls.
  obs: {protect: true}
  gpu-screen-recorder: {protect: true}
  simplescreenrecorder: {protect: true}
  wf-recorder: {protect: true}
  sunshine: {protect: true}
  zoom: {protect: true}
  kooha: {protect: true}
  vokoscreenNG: {protect: true}

  # Launchers and helpers, which draw little and may object to a hook. Like everything without one,
  # they are still left room when they are in front.
  steam: {hook: false}
  steamwebhelper: {hook: false}
  gameoverlayui: {hook: false}
  fossilize_replay: {hook: false}
  lutris: {hook: false}
  heroic: {hook: false}
  bottles: {hook: false}
  explorer: {hook: false}
  EpicGamesLauncher: {hook: false}
  EpicWebHelper: {hook: false}
  EADesktop: {hook: false}
  Battle.net: {hook: false}
  UbisoftConnect: {hook: false}
  UplayWebCore: {hook: false}
  GalaxyClient: {hook: false}

  # Model servers, which can be asked to give their video memory back.
  ollama: {server: ollama}
  ComfyUI: {server: comfyui}
  llama-server: {server: llama.cpp}
