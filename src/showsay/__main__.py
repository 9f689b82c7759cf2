from showsay.cli import main

main()
