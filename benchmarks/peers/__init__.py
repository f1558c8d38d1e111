"""The peers. `contenders` and `aegra` start them; the rest runs in the peers' own environments."""
