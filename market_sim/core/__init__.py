"""One run of one market, as arrays and compiled phases. It needs neither pandas nor Mesa."""
