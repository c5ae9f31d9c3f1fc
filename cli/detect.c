#include "cli.h"

int rm_command_detect(int argc, const char **argv)
{
    g_auto(rm_cli) cli = {0};
    reefmap_detect_options options = reefmap_default_detect_options();
    rm_cli_options(&cli,
                   (const rm_option[]){
                       {"output", "DIR", "the folder for the counts", .text = &options.output, .letter = 'o'},
                       {"model", "FILE", "a detector", .text = &options.model},
                       {"boxes", "FILE", "or ready detections, as for `reefmap map`", .text = &options.boxes},
                       {"classes", "NAME|FILE", "a class table in place of theirs", .text = &options.classes},
                       {"every", "N", "detect in every Nth frame (default: three a second)", .whole = &options.every},
                       {"no-video", NULL, "write only the tables", .flag = &options.no_video},
                       {0}});
    rm_cli_footage_options(&cli, &options.footage);
    int status = 0, colonies = 0;
    if (!rm_cli_parse(&cli, argc, argv, "FOOTAGE... -o DIR --model FILE|--boxes FILE [OPTION...]", &options.control,
                      &status))
        return status;
    options.footage.paths = rm_cli_operands(&cli);
    reefmap_error error;
    if (!reefmap_detect(&options, &colonies, &error))
        return rm_cli_fail(&cli, &error);
    rm_cli_say(&cli, "Counted %d tracks, by class in %s/counts.csv.", colonies, options.output);
    rm_cli_say(&cli, "A colony is counted again each time it comes back into view. `reefmap map` counts it once.");
    return REEFMAP_OK;
}
