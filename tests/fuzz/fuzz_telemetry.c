/* Any bytes, as two payloads and as settings, give a sound attitude or none. */
#include <stdlib.h>

#include "footage/telemetry.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    g_auto(rm_gpmf) gpmf = {0};
    rm_gpmf_add(&gpmf, bytes, size, 0, 0.2);
    rm_gpmf_add(&gpmf, bytes + size / 2, size - size / 2, 0.2, 0.1);
    rm_gpmf_settings settings = rm_gpmf_parse_settings(bytes, size);
    rm_telemetry_settle(&gpmf, &settings);
    for (int i = 0; i < 4; i++) {
        rm_attitude attitude = rm_telemetry_at(&gpmf, 0.09 * i, i);
        if (!(fabs(rm_norm(attitude.down) - attitude.has_down) < 1e-6) ||
            !(fabs(rm_norm(attitude.cam_from_start.row[0]) - attitude.has_turn) < 1e-6))
            abort();
    }
    return 0;
}
