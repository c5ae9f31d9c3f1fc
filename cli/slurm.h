/* A season on a Slurm cluster. */
#pragma once

#include "cli.h"

/* Submits `reefmap ARGV --row N` for each unfinished dive, as one array, and `reefmap ARGV --gather` to follow it
 * however it ends. `sbatch_options` may be NULL. Returns the exit status. */
int rm_submit_season(rm_cli *cli, const reefmap_season *season, const reefmap_options *options,
                     const char *sbatch_options, const char **argv);
