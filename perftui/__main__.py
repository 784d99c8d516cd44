from perftui.cli.main import main

main()
