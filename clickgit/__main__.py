from clickgit.entry import main

main()
