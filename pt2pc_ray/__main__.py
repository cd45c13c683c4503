from pt2pc_ray.cli import main

main()
