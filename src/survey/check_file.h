/* What reefmap_draw_points leaves for reefmap_verify: SURVEY/check/check.json. */
#pragma once

#define RM_CHECK_FOLDER "check"
#define RM_CHECK_FILE "check.json"
#define RM_VERIFIED_FILE "verified_cover.csv"

/* {"format": 1, "classes": CSV text, "areas": [by id], "points": [[name, row, column, the model's id], ...]} */
enum { RM_CHECK_FORMAT = 1 };
