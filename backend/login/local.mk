# Outliving a logout and a reboot.
