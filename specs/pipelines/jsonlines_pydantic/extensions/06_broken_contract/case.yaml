title: A table that does not give what its contract needs stops the run before any work
rules: [R-FASTJSONL-CONTRACT]
exit_status: 2
messages: ["tags[]", depth, its contract]
