#!/bin/sh
#SBATCH -J solver -N1 --exclusive -t 240
./solver
