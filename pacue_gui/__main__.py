from pacue_gui.cli.main import main

main()
