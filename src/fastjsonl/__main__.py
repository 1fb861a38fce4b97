from fastjsonl.cli import main

main()
