from netwinnow.cli import console

console()
