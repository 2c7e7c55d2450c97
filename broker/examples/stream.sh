#!/bin/bash
#SBATCH --job-name=stream
#SBATCH --nodes=1-2
#SBATCH --time=10:00

# Stands in for a memory-bound solver on emulated nodes: an iteration is one second of one node's work. The broker sets
# ECOS_ITERATIONS, to a small number in a benchmark. Put your own program here.
seconds=$(awk -v n="${ECOS_ITERATIONS:-1}" -v nodes="$SLURM_JOB_NUM_NODES" 'BEGIN { print n / nodes }')
srun --ntasks="$SLURM_JOB_NUM_NODES" --ntasks-per-node=1 ecos-sim work bandwidth --seconds "$seconds"
