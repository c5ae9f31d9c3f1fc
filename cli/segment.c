#include "cli.h"

int rm_command_segment(int argc, const char **argv)
{
    g_auto(rm_cli) cli = {0};
    reefmap_segment_options options = reefmap_default_segment_options();
    rm_cli_options(
        &cli,
        (const rm_option[]){
            {"output", "DIR", "the folder for the masks", .text = &options.output, .letter = 'o'},
            {"model", "NAME|FILE", "coralscapes (default), coralscapes-b5, builtin, or a model's file or folder",
             .text = &options.model},
            {"classes", "FILE", "a class table in place of the model's", .text = &options.classes},
            {"every", "N", "label every Nth frame (default: two a second, or every photo)", .whole = &options.every},
            {"no-overlays", NULL, "write only the masks", .flag = &options.no_overlays},
            {0}});
    rm_cli_footage_options(&cli, &options.footage);
    int status = 0;
    if (!rm_cli_parse(&cli, argc, argv, "FOOTAGE... -o DIR [OPTION...]", &options.control, &status))
        return status;
    options.footage.paths = rm_cli_operands(&cli);
    reefmap_error error;
    if (!reefmap_segment(&options, &error))
        return rm_cli_fail(&cli, &error);
    rm_cli_say(&cli, "Wrote the masks. Use them with `reefmap map --masks %s`.", options.output);
    return REEFMAP_OK;
}
