#include <stdio.h>

#include "cli.h"

static void print_cover(const reefmap_cover *cover)
{
    printf("%7s %16s %7s %7s  %s\n", "cover", "95% interval", "model", "points", "class");
    for (const reefmap_cover_row *row = cover->rows; row < cover->rows + cover->row_count; row++) {
        g_autofree char *model = rm_cli_percent(row->model_percent), *name = rm_cli_plain(row->name);
        printf("%6.1f%% %7.1f to %5.1f %7s %7d  %s%s\n", row->percent, row->low_percent, row->high_percent, model,
               row->points, name, row->is_group ? " (group)" : "");
    }
}

int rm_command_verify(int argc, const char **argv)
{
    g_auto(rm_cli) cli = {0};
    reefmap_draw_options options = {0};
    rm_cli_options(
        &cli, (const rm_option[]){{"draw", "N", "check points to draw (default: 300)", .whole = &options.count},
                                  {"classes", "NAME|FILE", "the class table to label them with (default: the survey's)",
                                   .text = &options.classes},
                                  {0}});
    int status = 0;
    if (!rm_cli_parse(&cli, argc, argv, "SURVEY [--draw N], then SURVEY LABELLED.csv", &options.control, &status))
        return status;
    int operands = rm_cli_operand_count(&cli);
    if (operands < 1 || operands > 2 || (operands == 2 && (options.count || options.classes)))
        return rm_cli_misuse(&cli, "Use `reefmap verify SURVEY [OPTION...]` to draw check points, and `reefmap verify "
                                   "SURVEY LABELLED.csv` once they are labelled.");
    options.survey = rm_cli_operands(&cli)[0];
    reefmap_error error;
    if (operands == 1) {
        if (!reefmap_draw_points(&options, &error))
            return rm_cli_fail(&cli, &error);
        rm_cli_say(&cli,
                   "Open %s/check/label.html and label the points. It then shows the command that corrects the cover.",
                   options.survey);
        return REEFMAP_OK;
    }
    g_autofree reefmap_cover *cover = g_new(reefmap_cover, 1);
    if (!reefmap_verify(options.survey, rm_cli_operands(&cli)[1], &options.control, cover, &error))
        return rm_cli_fail(&cli, &error);
    rm_cli_say(&cli, "Wrote %s/check/verified_cover.csv, from %d points.", options.survey, cover->points);
    print_cover(cover);
    return REEFMAP_OK;
}
