from tracesafe._cli import main

raise SystemExit(main())
