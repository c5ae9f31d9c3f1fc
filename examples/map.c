/* cc map.c $(pkg-config --cflags --libs reefmap) -o map && ./map VIDEO FOLDER
 * Maps a dive and shows its progress. Ctrl-C stops it, and running it again carries on. */
#include <reefmap.h>
#include <signal.h>
#include <stdio.h>

static volatile sig_atomic_t stop;

static void on_interrupt(int number)
{
    stop = number;
}

static bool on_progress(void *stream, const char *stage, double done)
{
    fprintf(stream, "\r%3.0f%% %-30s", 100 * done, stage);
    return !stop;
}

int main(int argc, char **argv)
{
    if (argc != 3 || signal(SIGINT, on_interrupt) == SIG_ERR)
        return REEFMAP_BAD_INPUT;
    reefmap_options options = reefmap_default_options();
    options.footage.paths = (const char *[]){argv[1], NULL};
    options.output = argv[2];
    options.scale.altitude = 1.5;
    options.control = (reefmap_control){.progress = on_progress, .context = stderr};
    reefmap_error error = {REEFMAP_OK, ""};
    reefmap_survey *survey = reefmap_map(&options, &error);
    if (survey)
        printf("\nMapped %.1f square metres.\n", reefmap_survey_number(survey, "surface.mapped_area_m2"));
    else
        fprintf(stderr, "\n%s\n", error.message);
    reefmap_survey_close(survey);
    return survey ? REEFMAP_OK : (int)error.status;
}
