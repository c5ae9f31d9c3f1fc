#include "base/lists.h"

rm_lists rm_lists_by_key(const int *keys, int key_count, int list_count)
{
    /* Counts are kept two places up, so that placing the items leaves each list's start in its own place. */
    rm_lists lists = {list_count, g_new0(int, (size_t)list_count + 2), NULL};
    for (int i = 0; i < key_count; i++)
        if (keys[i] >= 0)
            lists.first[keys[i] + 2]++;
    for (int k = 0; k < list_count; k++)
        lists.first[k + 2] += lists.first[k + 1];
    lists.items = g_new0(int, (size_t)lists.first[list_count + 1] + 1);
    for (int i = 0; i < key_count; i++)
        if (keys[i] >= 0)
            lists.items[lists.first[keys[i] + 1]++] = i;
    return lists;
}

void rm_lists_clear(rm_lists *lists)
{
    g_free(lists->first);
    g_free(lists->items);
    *lists = (rm_lists){0};
}
