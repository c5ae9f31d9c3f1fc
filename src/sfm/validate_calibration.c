#include "sfm/validate_calibration.h"

#include "sfm/anamorphic_check.h"
#include "sfm/global_ba.h"

/* As in rm_lens_verdict. A profile of the same model of camera, with other stabilisation, has about 1.4. */
static const double MAX_NOISE_RATIO = 2;
static const double MAX_NOISE = 3.5; /* as in rm_map; real footage has 0.7 to 1.7 */

/* A lens that does not fit bends the whole reef, and every size with it. */
static bool lens_fits(rm_map *map, const rm_lens_verdict *verdict, const rm_job *job, reefmap_error *error)
{
    double longer = 100 * (rm_lens_pixels_per_radian(&verdict->best) / rm_lens_pixels_per_radian(&verdict->given) - 1);
    if (verdict->noise_ratio > MAX_NOISE_RATIO)
        return rm_fail(error, REEFMAP_BAD_INPUT,
                       "The lens given does not fit this footage: points miss by %.1f times as much as with the best "
                       "lens, whose focal length is %+.0f%% from it. Leave out --camera, or give the lens for this "
                       "camera, mode, stabilisation and housing.",
                       verdict->noise_ratio, longer);
    if (verdict->corrected && !map->lens_suspect)
        rm_job_note(job, "lens_fits_poorly",
                    "The lens given fits this footage poorly, and would bend the reef. The lens that the footage shows "
                    "is used instead: its focal length is %+.1f%% from the one given, and its distortion may differ.",
                    longer);
    map->lens_suspect |= verdict->corrected;
    if (map->noise > MAX_NOISE)
        return rm_fail(error, REEFMAP_FAILED,
                       "No map: no lens explains this footage, whose points miss by %.1f times their expected error. "
                       "SuperView, HyperView, zooming and some editors stretch the picture. Film in Linear or Wide, "
                       "and use the camera's own files.",
                       map->noise);
    return true;
}

bool rm_map_global_ba_validated(rm_map *map, const rm_job *job, reefmap_error *error)
{
    rm_lens_verdict verdict = rm_map_global_ba(map, job->pool);
    return rm_anamorphic_check(map, job, error) && (!map->part_count || lens_fits(map, &verdict, job, error));
}

bool rm_map_check_unshifted(const rm_map *map, const char *tracker, reefmap_error *error)
{
    return !(map->crop_sigma.shift.x > 0) ||
           rm_fail(error, REEFMAP_BAD_INPUT,
                   "Stabilisation slides this footage's picture from frame to frame. The %s tracker cannot follow "
                   "that, and its sizes would be wrong. Leave out --tracker.",
                   tracker);
}
