from drlnd.command_line import main

raise SystemExit(main())
