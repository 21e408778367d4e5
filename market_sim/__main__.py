from market_sim.cli import main

main()
