from netwinnow.cli import main

main()
