dnl What the browser client needs.
