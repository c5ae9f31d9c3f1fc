/* The vector kernels against plain C. */
#include "base/random.h"
#include "mvs/sgm.h"
#include "mvs/stereo_cost.h"
#include "support/check.h"
#include "support/seabed.h"

enum { COLUMNS = 9, ROWS = 7, PLANES = 48, CELLS = COLUMNS * ROWS };

/* Random luma changes by up to 255 from pixel to pixel, so this holds each place to a fiftieth of a pixel. */
static int assert_bilinear(const rm_plane_warp *warp, const rm_image *luma, const rm_plane *plane)
{
    g_autofree int16_t *values = g_new(int16_t, warp->width);
    g_autofree uint8_t *inside = g_new(uint8_t, warp->width);
    int shown = 0;
    for (int row = 0; row < warp->height; row += 7) {
        rm_plane_warp_row(warp, luma, row, values, inside);
        for (int column = 0; column < warp->width; column++) {
            rm_f8 xs, ys;
            assert_true(rm_plane_warp_at(warp, rm_f8_all((float)column), rm_f8_all((float)row), &xs, &ys)[column % 8]);
            float x = xs[column % 8], y = ys[column % 8];
            assert_true(values[column] >= 0);
            if (inside[column])
                assert_near((double)values[column] / RM_WARPED_GREY, rm_plane_at(plane, x, y), 255 / 50.0);
            else
                assert_false(x > 0.1 && y > 0.1 && x < luma->width - 1.1 && y < luma->height - 1.1);
            shown += inside[column];
        }
    }
    return shown;
}

static void warped_rows_are_bilinear_samples(void **state)
{
    (void)state;
    g_autoptr(rm_map) map = seabed_map(&(seabed){.pitch = 0.8});
    g_autoptr(GArray) plans = rm_stereo_select_views(map);
    const rm_stereo_plan *plan = &g_array_index(plans, rm_stereo_plan, 2);
    g_auto(rm_plane_warp) warp = rm_plane_warp_new(map, plan, plan->sources[0]);
    g_auto(rm_image) luma = rm_image_new(map->lens.width, map->lens.height, 1);
    g_auto(rm_plane) plane = rm_plane_new(luma.width, luma.height);
    rm_random random = {1};
    for (size_t i = 0; i < rm_image_bytes(&luma); i++)
        plane.values[i] = luma.pixels[i] = (uint8_t)MAX((int)rm_random_below(&random, 512) - 256, 0); /* half black */
    assert_between(assert_bilinear(&warp, &luma, &plane), 5000, INFINITY);

    int across = warp.width / RM_PLANE_WARP_STEP + 1, knots = across * (warp.height / RM_PLANE_WARP_STEP + 1);
    for (int turn = 0; turn < 12; turn++) { /* at any angle and scale */
        double scale = 0.4 + 0.19 * turn, c = scale * cos(0.55 * turn), s = scale * sin(0.55 * turn);
        for (int i = 0; i < knots; i++) {
            int x = i % across * RM_PLANE_WARP_STEP - warp.width / 2,
                y = i / across * RM_PLANE_WARP_STEP - warp.height / 2;
            warp.knots[i] =
                (struct rm_knot){(float)(luma.width / 2.0 + c * x - s * y), (float)(luma.height / 2.0 + s * x + c * y)};
        }
        assert_between(assert_bilinear(&warp, &luma, &plane), 500, INFINITY);
    }
}

/* In floating point, at a pixel whose whole neighbourhood is in the picture. */
static double plain_highpass(const rm_image *luma, int x, int y)
{
    static const int blur[] = {0, 1, 3, 1, 0};
    int sum = 0;
    for (int k = 0; k < 25; k++)
        sum += (blur[k % 5] * blur[k / 5] - 1) * luma->pixels[(y + k / 5 - 2) * luma->width + x + k % 5 - 2];
    return sum / 25.0;
}

static void textures_are_the_normalised_highpass(void **state)
{
    (void)state;
    enum { SIDE = 64, ACROSS = SIDE / RM_PLANE_WARP_STEP + 1 };
    struct rm_knot knots[ACROSS * ACROSS];
    for (int i = 0; i < ACROSS * ACROSS; i++) {
        int x = 2 + i % ACROSS * RM_PLANE_WARP_STEP, y = 2 + i / ACROSS * RM_PLANE_WARP_STEP;
        knots[i] = (struct rm_knot){(float)x, (float)y};
    }
    g_auto(rm_image) luma = rm_image_new(SIDE + 8, SIDE + 8, 1);
    g_auto(rm_stereo_texture) texture = rm_stereo_texture_new(SIDE, SIDE);
    rm_random random = {4};
    for (int range = 2; range <= 128; range *= 4) { /* from smooth sand to coral */
        for (size_t i = 0; i < rm_image_bytes(&luma); i++)
            luma.pixels[i] = (uint8_t)(255 - rm_random_below(&random, range));
        rm_stereo_texture_fill(&texture, &(rm_plane_warp){SIDE, SIDE, .knots = knots}, &luma);
        for (int y = 6; y < SIDE - 9; y++)
            for (int x = 6; x < SIDE - 9; x++) {
                double contrast = 0.05;
                int sum = 0;
                for (int k = 0; k < 49; k++)
                    contrast += fabs(plain_highpass(&luma, x + k % 7 - 1, y + k / 7 - 1)) / 49;
                for (int k = 0; k < 16; k++)
                    sum += luma.pixels[(y + 2 + k / 4) * luma.width + x + 2 + k % 4];
                double expected = 40 * plain_highpass(&luma, x + 2, y + 2) / contrast;
                assert_near(texture.bytes[y * SIDE + x], 128 + CLAMP(expected, -90, 90), 2);
                assert_near(texture.brightness[y * SIDE + x], sum / 16.0, 0.51);
            }
        assert_int_equal(texture.brightness[6 * SIDE + 5], 0);
    }
}

/* Some cells have no band. */
static rm_cost_volume volume_of_random_bands(rm_random *random)
{
    rm_band *bands = g_new0(rm_band, CELLS);
    for (int i = 0; i < CELLS; i++) {
        bands[i].count = (int16_t)(RM_DEPTH_PLANE_MULTIPLE * rm_random_below(random, 4));
        bands[i].first = (int16_t)rm_random_below(random, PLANES - bands[i].count + 1);
    }
    return rm_cost_volume_new(COLUMNS, ROWS, PLANES, bands);
}

static int block_difference(const rm_stereo_texture *own, int x, int y, const rm_stereo_texture *source, float dx,
                            float dy)
{
    int left = (int)CLAMP((float)x + 0.5F + dx, 0, (float)(source->width - RM_CELL));
    int top = (int)CLAMP((float)y + 0.5F + dy, 0, (float)(source->height - RM_CELL));
    int sum = 0;
    for (int k = 0; k < RM_CELL * RM_CELL; k++)
        sum += abs(own->bytes[(y + k / RM_CELL) * own->width + x + k % RM_CELL] -
                   source->bytes[(top + k / RM_CELL) * source->width + left + k % RM_CELL]);
    return sum;
}

static void the_sweep_sums_block_differences(void **state)
{
    (void)state;
    const rm_stereo_plan plan = {.grid = {COLUMNS, ROWS, 20, 4, 3}, .first = -0.31, .step = 0.0337, .planes = PLANES};
    g_auto(rm_stereo_texture) own = rm_stereo_texture_new(80, 64), source = rm_stereo_texture_new(80, 64);
    rm_random random = {2};
    for (int i = 0; i < own.width * own.height; i++) {
        own.bytes[i] = (uint8_t)rm_random_bits(&random);
        source.bytes[i] = (uint8_t)rm_random_bits(&random);
    }
    g_auto(rm_cost_volume) volume = volume_of_random_bands(&random);
    uint32_t scratch[80 * 64];
    rm_stereo_cost_add(&volume, &plan, &own, &source, (rm_vec3){0.43, -0.27, 0.31}, scratch);
    for (int cell = 0; cell < CELLS; cell++)
        for (int i = 0, column = cell % COLUMNS, row = cell / COLUMNS; i < volume.bands[cell].count; i++) {
            float offset = (float)(plan.first + plan.step * (volume.bands[cell].first + i));
            float dx = rm_disparity(80, (float)(column - 4) / 20, 0.43F, 0.31F, offset);
            float dy = rm_disparity(80, (float)(row - 3) / 20, -0.27F, 0.31F, offset);
            assert_int_equal(volume.costs[volume.bands[cell].at + i],
                             block_difference(&own, RM_PLANE_WARP_STEP + RM_CELL * column,
                                              RM_PLANE_WARP_STEP + RM_CELL * row, &source, dx, dy));
        }
}

enum { BARRED = 1000000 }; /* the cost of a plane outside a band */

/* The costs of the path that reaches a cell by steps of (dx, dy). A jump costs five steps. */
static void plain_path(const rm_cost_volume *volume, const int16_t *penalties, int x, int y, int dx, int dy, int *path)
{
    int before[PLANES] = {0}, minimum = INT32_MAX, cell = y * COLUMNS + x;
    if (x - dx >= 0 && x - dx < COLUMNS && y - dy >= 0 && y - dy < ROWS)
        plain_path(volume, penalties, x - dx, y - dy, dx, dy, before);
    for (int depth_index = 0; depth_index < PLANES; depth_index++)
        minimum = MIN(minimum, before[depth_index]);
    for (int depth_index = 0; depth_index < PLANES; depth_index++) {
        int best = MIN(before[depth_index], minimum + 5 * penalties[cell]);
        best =
            MIN(best, MIN(before[MAX(depth_index - 1, 0)], before[MIN(depth_index + 1, PLANES - 1)]) + penalties[cell]);
        rm_band band = volume->bands[cell];
        int place = depth_index - band.first;
        path[depth_index] = place >= 0 && place < band.count ? volume->costs[band.at + place] + best - minimum : BARRED;
    }
}

static void paths_find_the_least_total(void **state)
{
    (void)state;
    int16_t penalties[CELLS];
    float found[CELLS];
    rm_random random = {3};
    g_auto(rm_cost_volume) volume = volume_of_random_bands(&random);
    for (size_t i = 0; i < volume.size; i++)
        volume.costs[i] = (int16_t)rm_random_below(&random, 3000);
    for (int i = 0; i < CELLS; i++)
        penalties[i] = (int16_t)rm_random_below(&random, 200);
    rm_sgm(&volume, penalties, found);
    for (int cell = 0; cell < COLUMNS * ROWS; cell++) {
        int totals[PLANES] = {0}, path[PLANES], best = 0;
        for (int direction = 0; direction < 9; direction++) {
            if (direction == 4)
                continue;
            plain_path(&volume, penalties, cell % COLUMNS, cell / COLUMNS, direction % 3 - 1, direction / 3 - 1, path);
            for (int depth_index = 0; depth_index < PLANES; depth_index++)
                totals[depth_index] += path[depth_index];
        }
        for (int depth_index = 0; depth_index < PLANES; depth_index++)
            best = totals[depth_index] < totals[best] ? depth_index : best;
        assert_near(found[cell], best, 0.5);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(warped_rows_are_bilinear_samples),
        cmocka_unit_test(textures_are_the_normalised_highpass),
        cmocka_unit_test(the_sweep_sums_block_differences),
        cmocka_unit_test(paths_find_the_least_total),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
