#include "cli.h"

int rm_command_calibrate(int argc, const char **argv)
{
    g_auto(rm_cli) cli = {0};
    reefmap_calibration_options options = reefmap_default_calibration_options();
    rm_cli_options(&cli,
                   (const rm_option[]){
                       {"output", "FILE", "the lens file to write", .text = &options.output, .letter = 'o'},
                       {"rectified", "DIR", "also write the frames without distortion", .text = &options.rectified},
                       {"every", "N", "of those, write only every Nth", .whole = &options.every},
                       {0}});
    rm_cli_footage_options(&cli, &options.footage);
    int status = 0;
    if (!rm_cli_parse(&cli, argc, argv, "FOOTAGE... -o FILE [OPTION...]", &options.control, &status))
        return status;
    options.footage.paths = rm_cli_operands(&cli);
    reefmap_error error;
    if (!reefmap_calibrate(&options, &error))
        return rm_cli_fail(&cli, &error);
    rm_cli_say(&cli, "Wrote the lens. Use it with `reefmap map --camera %s`.", options.output);
    return REEFMAP_OK;
}
