#include "cli.h"

int rm_command_scale(int argc, const char **argv)
{
    g_auto(rm_cli) cli = {0};
    reefmap_scale scale = reefmap_default_options().scale;
    reefmap_control control = {0};
    rm_cli_scale_options(&cli, &scale);
    rm_cli_options(&cli, (const rm_option[]){
                             {"distance", "M", "scale: metres between two picked points", .numbers = &scale.distance},
                             {"points", "X,Y,Z,X,Y,Z", "those points, as the survey has them now",
                              .numbers = scale.points, .count = 6},
                             {0}});
    int status = 0;
    if (!rm_cli_parse(&cli, argc, argv, "DIR [OPTION...]", &control, &status))
        return status;
    if (rm_cli_operand_count(&cli) != 1)
        return rm_cli_misuse(&cli, "Name one survey's folder, as in `reefmap scale north-reef --length 50`.");
    const char *folder = rm_cli_operands(&cli)[0];
    reefmap_error error;
    return rm_cli_finish(&cli, reefmap_rescale(folder, &scale, &control, &error), folder, &error);
}
