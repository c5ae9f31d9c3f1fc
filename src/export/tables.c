#include "export/tables.h"

static json_t *class_row(int id, const rm_class *class)
{
    g_autofree char *colour = g_strdup_printf("#%02x%02x%02x", class->colour[0], class->colour[1], class->colour[2]);
    json_t *row = json_object();
    rm_row_integer(row, "id", id);
    rm_row_text(row, "class", class->name);
    rm_row_text(row, "group", class->group);
    rm_row_text(row, "benthic_category", class->mermaid);
    rm_row_text(row, "colony_class", class->growth == RM_GROWTH_NONE ? NULL : class->colony_name);
    rm_row_text(row, "colour", colour);
    rm_row_flag(row, "in_cover", class->in_cover);
    return row;
}

static json_t *legend_table(const rm_results *results)
{
    const rm_class *classes = results->classes->by_id;
    json_t *table = rm_table_new(class_row(0, classes));
    for (int id = 1; id < RM_CLASS_IDS; id++)
        if (classes[id].name[0])
            rm_table_add(table, class_row(id, &classes[id]));
    return table;
}

const rm_table_file rm_summary_tables[] = {
    {"cover.csv", rm_cover_by_class_table},
    {"tables/cover_groups.csv", rm_cover_by_group_table},
    {"tables/cover_mermaid.csv", rm_cover_by_mermaid_table},
    {"tables/cover_sections.csv", rm_cover_by_section_table},
    {"tables/totals.csv", rm_totals_table},
    {"tables/sections.csv", rm_sections_table},
    {"tables/census.csv", rm_census_table},
    {"tables/sizes.csv", rm_sizes_table},
    {"tables/bleaching.csv", rm_bleaching_table},
    {"tables/legend.csv", legend_table},
    {NULL, NULL},
};
