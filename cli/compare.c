#include "cli.h"

int rm_command_compare(int argc, const char **argv)
{
    g_auto(rm_cli) cli = {0};
    reefmap_comparison_options options = reefmap_default_comparison_options();
    rm_cli_options(&cli,
                   (const rm_option[]){{"output", "DIR", "the folder to write; by default comparison, inside LATER",
                                        .text = &options.output, .letter = 'o'},
                                       {0}});
    int status = 0;
    if (!rm_cli_parse(&cli, argc, argv, "EARLIER LATER [OPTION...]", &options.control, &status))
        return status;
    if (rm_cli_operand_count(&cli) != 2)
        return rm_cli_misuse(&cli, "Name two surveys' folders, as in `reefmap compare north-2025 north-2026`.");
    options.first = rm_cli_operands(&cli)[0];
    options.second = rm_cli_operands(&cli)[1];
    g_autofree char *inside = g_build_filename(options.second, "comparison", NULL);
    options.output = options.output ? options.output : inside;
    reefmap_error error;
    if (!reefmap_compare(&options, &error))
        return rm_cli_fail(&cli, &error);
    rm_cli_say(&cli, "Wrote the comparison. Open %s/report.html.", options.output);
    return REEFMAP_OK;
}
