"""Everything around the mathematics: events, engine, tables, agents, HTTP and command line."""
