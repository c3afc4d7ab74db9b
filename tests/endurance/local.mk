# Upgrades, faults and the soak.
