# Servers on other machines.
