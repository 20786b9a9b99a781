"""The preloaded hook is in every child of `pacue run`, and must not show."""

import re
import shutil

import pytest

from benchmarks.desktop import Desktop
from pacue_gui import paths
from pacue_gui.demo.rig import hooked
from pacue_gui.launch import environment
from tests.support import compile_c, finished, pacue, run

STEAM = ["env", "--", "env", "--", "./reaper", "SteamLaunch", "AppId=42", "--"]


@pytest.mark.parametrize("options", [[], ["-m32"], ["-fsanitize=address"]], ids=str)
def test_dlsym_finds_what_it_would_without_the_hook(rig, manager, options):
    word_size = [option for option in options if option == "-m32"]
    for name in ("opened", "preloaded"):
        library = rig.folder / f"{name}.so"
        compile_c("lookups", library, f"-DSYMBOL={name}", "-shared", "-fPIC", *word_size)
    program = compile_c("lookups", rig.folder / "lookups", *options)
    first = 'LD_PRELOAD="./preloaded.so:$LD_PRELOAD" exec "$0"'
    done = run(rig, *hooked("app"), "sh", "-c", first, program)
    assert (done.stdout, done.stderr) == ("111111\n", "")


def test_a_32_bit_program_is_managed(rig, manager):
    """Its driver is absent, so it has one that draws nothing."""
    driver = """
        void* eglGetCurrentContext(void) { return (void*)1; }
        static const char* string(unsigned name) { return name == 0x1F02 ? "2.1" : "llvmpipe"; }
        void* eglGetProcAddress(const char* name) { return string; }
        int eglSwapBuffers(int display, int surface) { return display + surface; }"""
    game = "int eglSwapBuffers(int, int); int main() { return eglSwapBuffers(2, 3) != 5; }"
    run(rig, "cc", "-m32", "-shared", "-fPIC", "-xc", "-", "-o", "libEGL.so", input=driver)
    run(rig, "cc", "-m32", "-xc", "-", "-L.", "-lEGL", "-Wl,-rpath,$ORIGIN", input=game)
    assert run(rig, *hooked("old"), "./a.out").stderr == ""
    assert finished(rig, "old").launches == 1


@pytest.fixture
def launch(rig):
    """As Steam does: gives the game's variables and what `pacue run` said."""
    reaper = rig.folder / "reaper"
    reaper.write_text("#!/bin/sh\nexec env\n")
    reaper.chmod(0o755)

    def launch(*game):
        env = {"STEAM_COMPAT_INSTALL_PATH": str(rig.folder), "LD_PRELOAD": "libm.so.6"}
        done = pacue(rig, "run", "--", *STEAM, *game, env=env)
        return dict(line.partition("=")[::2] for line in done.stdout.splitlines()), done.stderr

    return launch


def test_a_steam_game_is_hooked_unless_it_has_anti_cheat(rig, manager, launch):
    game = "/steam/Proton 9/proton", "waitforexitandrun", "/games/Big Game/Big Game.exe", "-dx12"
    variables, said = launch(*game)
    assert variables["LD_PRELOAD"].startswith("libm.so.6:/")
    assert (variables["ENABLE_PACUE_VULKAN"], said) == ("1", "")

    (rig.folder / "Game/EasyAntiCheat").mkdir(parents=True)
    variables, said = launch(*game)
    assert (variables["LD_PRELOAD"], variables["DISABLE_PACUE_VULKAN"]) == (
        "libm.so.6",
        "hook=false",
    )
    assert "Big Game runs without hooks: it has anti-cheat" in said
    pacue(rig, "set", "Big Game", "hook=true")
    assert "libpacue" in launch(*game)[0]["LD_PRELOAD"]


def test_the_rules_apply_with_no_manager(launch):
    assert "libpacue" not in launch("wine", "/games/EpicGamesLauncher.exe")[0]["LD_PRELOAD"]


def test_hook_false_removes_inherited_hooks(rig, manager):
    pacue(rig, "set", "env", "hook=false")
    assert "libpacue" not in run(rig, *hooked("shell"), *hooked("env"), "env").stdout


def test_an_installation_whose_path_has_a_space_still_preloads(rig, monkeypatch):
    folder = shutil.copytree(paths.opencl_hook().parent, rig.folder / "My Programs")
    monkeypatch.setattr(paths, "opencl_hook", lambda: folder / "libpacue-opencl.so")
    done = run(rig, "cat", "/proc/self/maps", env=environment.with_hooks({}, "cat"))
    assert ("My Programs" in done.stdout, done.stderr) == (True, "")


def test_a_sandboxed_browser_helper_is_left_alone(rig, manager):
    swaps = compile_c("swaps", rig.folder / "swaps", "-lEGL", "-lGLESv2")
    assert run(rig, *hooked("browser"), swaps, "--type=gpu-process").stdout == "100\n"
    assert "browser" not in paths.log_file().read_text()


def test_an_asan_program_with_options_of_its_own_runs(rig, manager):
    source = 'const char* __asan_default_options(void) { return "detect_leaks=0"; } int main() {}'
    run(rig, "cc", "-fsanitize=address", "-xc", "-", input=source)
    assert run(rig, *hooked("app"), "./a.out").stderr == ""


def test_valgrind_finds_a_clean_program_clean(rig, manager):
    assert "All heap blocks were freed" in run(rig, *hooked("app"), "valgrind", "true").stderr


def test_a_sandbox_that_hides_the_hook_gets_no_complaint(rig, manager):
    hide = "bwrap", "--dev-bind", "/", "/", "--tmpfs", paths.opencl_hook().parent
    done = run(
        rig, *hooked("app"), *hide, "printenv", "LD_PRELOAD", env={"LD_PRELOAD": "libm.so.6"}
    )
    assert (done.stdout, done.stderr) == ("libm.so.6:\n", "")
    assert "libpacue" in run(rig, *hooked("app"), *hide[:4], "printenv", "LD_PRELOAD").stdout


@pytest.mark.parametrize("options", [[], ["-m32"], ["-Wl,-z,now", "-O2"]], ids=str)
@pytest.mark.parametrize("linked", [False, True])
def test_a_library_may_name_a_variable_after_a_drivers_function(rig, manager, options, linked):
    library = """
        #include <dlfcn.h>
        int (*cuLaunchKernel)(int), (*glClear)(int);
        int use(void) {
          if (cuLaunchKernel || glClear) return 1;
          cuLaunchKernel = glClear = dlsym(RTLD_DEFAULT, "abs");
          return cuLaunchKernel(-2) + glClear(-3) != 5;
        }"""
    program = """
        #include <dlfcn.h>
        int main() { return ((int (*)(void))dlsym(dlopen("./own.so", RTLD_LAZY), "use"))(); }"""
    if linked:
        program = "int use(void); int main() { return use(); }"
    run(rig, "cc", *options, "-shared", "-fPIC", "-xc", "-", "-o", "own.so", input=library)
    run(rig, "cc", *options, "-xc", "-", "-xnone", *["./own.so"] * linked, input=program)
    assert pacue(rig, "run", "--", "./a.out", code=None).returncode == 0


@pytest.mark.parametrize("overlay_first", [False, True])
def test_mangohud_and_pacue_both_see_the_frames(rig, manager, overlay_first):
    Desktop(rig)
    parts = [hooked("game"), ["mangohud", "--dlsym"]][:: -1 if overlay_first else 1]
    game = "glmark2", "-s", "64x64", "-b", "build:duration=0.5"
    said = run(rig, *parts[0], *parts[1], *game, env={"MANGOHUD_CONFIG": "fps_limit=10"}).stdout
    assert int(re.search(r"FPS: (\d+)", said)[1]) <= 15  # its cap
    assert finished(rig, "game").launches > 0
