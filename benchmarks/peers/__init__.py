"""The peers. `contenders` installs and starts them; the other files run in the peers' own environment."""
