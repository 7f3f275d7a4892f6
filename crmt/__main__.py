from crmt.cli.main import main

main()
