from bnclass.cli import main

main()
