#include "surface/colour_correction.h"

#include "base/simd.h"
#include "solve/block_cholesky.h"

/* Linear light is taken as the square of the stored value, which is near enough to sRGB to even colours out. */
enum { SAMPLE_STEP = 11, PARTNERS = 4, ITERATIONS = 6 };
static const int NEXT_PARTNERS[] = {2, 5}; /* views later; the other partners come from other passes */
enum { OWN_PASS = 20 };
static const double SAME_DEPTH = 0.015;  /* as a share */
static const double CAUCHY_SCALE = 0.08; /* of the relative residual */
/* Weights, in samples, of the priors that exposure is 1, and that there is no water. */
static const double EXPOSURE_PRIOR = 0.1, ATTENUATION_PRIOR = 0.03, BACKSCATTER_PRIOR = 0.3;
static const double MAX_ATTENUATION = 0.8;
static const float MIN_TRANSMISSION = 0.12F; /* beyond which clearing the water would only show noise */
static const float MID_GREY = 0.24F, MAX_WHITE_GAIN = 5, CAST_REMOVED = 0.85F;
static const double NEAR_SHARE = 0.5, BAND_SAMPLES = 60, MIN_BLUE_KEPT = 0.5;
static const float CLIPPED_LIGHT = 0.004F;    /* the camera crushes what is darker */
static const double MIN_RED = 0.88;           /* over green, in the reef at any one range */
static const double EXCESS_RED_REMOVED = 0.6; /* from the nearest reef, which may also be redder in truth */
static const float MAX_BLUE_GAIN = 2.3F;      /* over green's */
static const float MIN_KEPT = 0.03F;          /* of the light, when the backscatter is taken off */
static const float SURE_HUE = 0.5F;           /* the share of the green that must come from the reef */

typedef struct {
    float light[2][3], range[2];
    float x, y; /* in the world */
} sample;

typedef struct {
    int listed[2]; /* the second is later, or the same if the pair has no samples */
    GArray *samples;
} pair;

typedef struct {
    const rm_map *map;
    const rm_depth_maps *depths;
    const int *views;
    int count;
    pair *pairs; /* PARTNERS for each view */
} sampling;

static const rm_pose *pose_of(const sampling *s, int listed)
{
    return &rm_map_frame_at(s->map, rm_depth_maps_frame(s->depths, s->views[listed]))->cam_from_world;
}

static rm_vec3 looked_at(const sampling *s, int listed)
{
    return rm_pose_apply_inverse(pose_of(s, listed), (rm_vec3){0, 0, 1.4 * RM_NOMINAL_ALTITUDE});
}

/* The later view that looks at most nearly the same place, from a pass that none of the first `chosen` is on. */
static int partner_on_other_pass(const sampling *s, int listed, int chosen)
{
    int best = -1;
    double nearest = RM_NOMINAL_ALTITUDE;
    rm_vec3 place = looked_at(s, listed);
    int taken = s->pairs[listed * PARTNERS + chosen - 1].listed[1];
    for (int other = listed + OWN_PASS; other < s->count; other++) {
        double distance = rm_distance(place, looked_at(s, other));
        if (distance < nearest && abs(other - taken) >= OWN_PASS / 2) {
            nearest = distance;
            best = other;
        }
    }
    return best;
}

/* The mean light of 3 x 3 cells. False unless all are known. */
static bool light_around(const rm_depth_map *view, int column, int row, float light[3])
{
    int sums[3] = {0};
    for (int k = 0; k < 9; k++) {
        int i = (row + k / 3 - 1) * view->grid.width + column + k % 3 - 1;
        rm_colour c = view->colour[i];
        if (view->depth[i] == 0)
            return false;
        sums[0] += c.red * c.red;
        sums[1] += c.green * c.green;
        sums[2] += c.blue * c.blue;
    }
    for (int c = 0; c < 3; c++)
        light[c] = (float)sums[c] / (9 * 255 * 255);
    return true;
}

static void sample_pair(const rm_depth_map *a, const rm_depth_map *b, const rm_pose *world_from_a,
                        const rm_pose *b_from_a, GArray *samples)
{
    for (int row = SAMPLE_STEP / 2; row < a->grid.height - 1; row += SAMPLE_STEP) {
        for (int column = SAMPLE_STEP / 2; column < a->grid.width - 1; column += SAMPLE_STEP) {
            rm_vec3 in_a = rm_depth_map_point(a, column, row), in_b = rm_pose_apply(b_from_a, in_a);
            double x = b->grid.focal * in_b.x / in_b.z + b->grid.cx + 0.5;
            double y = b->grid.focal * in_b.y / in_b.z + b->grid.cy + 0.5;
            rm_vec3 place = rm_pose_apply(world_from_a, in_a);
            sample both = {.range = {(float)rm_norm(in_a), (float)rm_norm(in_b)}, (float)place.x, (float)place.y};
            if (x >= 1 && y >= 1 && x < b->grid.width - 1 && y < b->grid.height - 1 &&
                fabs(b->depth[(int)y * b->grid.width + (int)x] - in_b.z) < SAME_DEPTH * in_b.z &&
                light_around(a, column, row, both.light[0]) && light_around(b, (int)x, (int)y, both.light[1]))
                g_array_append_val(samples, both);
        }
    }
}

static void sample_view(void *context, int listed)
{
    const sampling *s = context;
    g_auto(rm_depth_map) own = {0};
    bool read = rm_depth_maps_read(s->depths, s->views[listed], &own);
    rm_pose world_from_own = rm_pose_inverse(pose_of(s, listed));
    for (int k = 0; k < PARTNERS; k++) {
        int other =
            k < (int)G_N_ELEMENTS(NEXT_PARTNERS) ? listed + NEXT_PARTNERS[k] : partner_on_other_pass(s, listed, k);
        other = other >= 0 ? MIN(other, s->count - 1) : listed;
        pair *p = &s->pairs[listed * PARTNERS + k];
        *p = (pair){.listed = {listed, other}, .samples = RM_ARRAY_OF(sample)};
        g_auto(rm_depth_map) partner = {0};
        if (read && other != listed && rm_depth_maps_read(s->depths, s->views[other], &partner)) {
            rm_pose other_from_own = rm_pose_compose(pose_of(s, other), &world_from_own);
            sample_pair(&own, &partner, &world_from_own, &other_from_own, p->samples);
        }
    }
}

/* One channel's unknowns are a log exposure for each view, then attenuation and backscatter. A pair has four. */
enum { EXPOSURE_A, EXPOSURE_B, ATTENUATION, BACKSCATTER, PAIR_UNKNOWNS };

/* Both observations of a sample are carried to the range midway between them, where they should agree. */
static rm_least_squares linearise_pair(const pair *p, int channel, const double x[PAIR_UNKNOWNS])
{
    rm_least_squares equations = {.unknowns = PAIR_UNKNOWNS};
    double inv_exposure_a = exp(-x[EXPOSURE_A]), inv_exposure_b = exp(-x[EXPOSURE_B]);
    RM_EACH (const sample, both, p->samples) {
        if (MIN(both->light[0][channel], both->light[1][channel]) < CLIPPED_LIGHT)
            continue;
        double a = both->light[0][channel] * inv_exposure_a, b = both->light[1][channel] * inv_exposure_b;
        double half = (both->range[0] - both->range[1]) / 2;
        double gain_a = expf((float)(x[ATTENUATION] * half)), gain_b = 1 / gain_a;
        double direct_a = (a - x[BACKSCATTER]) * gain_a, direct_b = (b - x[BACKSCATTER]) * gain_b;
        double scale = 1 / (a + b + 0.01), residual = (direct_a - direct_b) * scale;
        double jacobian[PAIR_UNKNOWNS] = {a * (residual - gain_a) * scale, b * (residual + gain_b) * scale,
                                          half * (direct_a + direct_b) * scale, (gain_b - gain_a) * scale};
        rm_add_equation(equations.hessian, equations.rhs, PAIR_UNKNOWNS, jacobian, -residual,
                        rm_loss_weight(rm_cauchy(CAUCHY_SCALE), residual * residual));
    }
    return equations;
}

static void add_pair(rm_block_system *system, const pair *p, int channel, const double *x)
{
    const int at[PAIR_UNKNOWNS] = {p->listed[0], p->listed[1], system->rows - 2, system->rows - 1};
    rm_least_squares equations = linearise_pair(p, channel, (double[]){x[at[0]], x[at[1]], x[at[2]], x[at[3]]});
    for (int i = 0; i < PAIR_UNKNOWNS; i++) {
        system->rhs[at[i]] += equations.rhs[i];
        for (int j = i; j < PAIR_UNKNOWNS; j++)
            *rm_block_system_at(system, at[i], at[j]) += rm_hessian_at(&equations, i, j);
    }
}

static rm_block_system *system_new(const sampling *s)
{
    rm_block_pattern pattern = rm_block_pattern_new(s->count + 2);
    for (int i = 0; i < s->count * PARTNERS; i++)
        rm_block_pattern_add(&pattern, s->pairs[i].listed[0], s->pairs[i].listed[1]);
    for (int i = 0; i <= s->count; i++) {
        rm_block_pattern_add(&pattern, i, s->count);
        rm_block_pattern_add(&pattern, i, s->count + 1);
    }
    return rm_block_system_new(1, &pattern);
}

/* Projected Gauss-Newton. */
static void fit_channel(const sampling *s, rm_block_system *system, int channel, rm_water_model *water)
{
    g_autofree double *x = g_new0(double, system->rows);
    double *attenuation = &x[s->count], *backscatter = attenuation + 1;
    *attenuation = 0.1; /* without any, backscatter is not observable */
    for (int iteration = 0; iteration < ITERATIONS; iteration++) {
        rm_block_system_zero(system);
        for (int i = 0; i < system->rows; i++) {
            double prior = i < s->count ? EXPOSURE_PRIOR : i == s->count ? ATTENUATION_PRIOR : BACKSCATTER_PRIOR;
            *rm_block_system_at(system, i, i) = prior;
            system->rhs[i] = -prior * x[i];
        }
        for (int i = 0; i < s->count * PARTNERS; i++)
            add_pair(system, &s->pairs[i], channel, x);
        if (!rm_block_system_solve(system, NULL))
            break;
        for (int i = 0; i < system->rows; i++)
            x[i] += system->rhs[i];
        *attenuation = CLAMP(*attenuation, 0, MAX_ATTENUATION);
        *backscatter = CLAMP(*backscatter, 0, 1);
    }
    for (int i = 0; i < s->count; i++)
        water->exposure[i][channel] = (float)exp(x[i]);
    water->attenuation[channel] = (float)*attenuation;
    water->backscatter[channel] = (float)*backscatter;
}

/* The (2,2) Pade form of exp(-t), good to 1% where transmission is above MIN_TRANSMISSION. */
RM_INLINE float transmission_of(const rm_water_model *water, int channel, float range)
{
    float t = MIN(water->attenuation[channel] * range, 3.0F);
    return MAX((12 - 6 * t + t * t) / (12 + 6 * t + t * t), MIN_TRANSMISSION);
}

RM_INLINE float radiance(const rm_water_model *water, int listed, int channel, float seen, float range)
{
    float transmission = transmission_of(water, channel, range), light = seen / water->exposure[listed][channel];
    return MAX(light - water->backscatter[channel] * (1 - transmission), MIN_KEPT * light) / transmission;
}

static void fit_illumination(const sampling *s, rm_water_model *water)
{
    g_autoptr(GArray) lights = RM_ARRAY_OF(rm_light_sample);
    RM_EACH_OF (const pair, p, s->pairs, (ptrdiff_t)s->count * PARTNERS)
        RM_EACH (const sample, both, p->samples)
            RM_APPEND(lights, rm_light_sample, both->x, both->y,
                      radiance(water, p->listed[0], 1, both->light[0][1], both->range[0]));
    water->illumination = rm_illumination_fit(lights);
}

static float band_of(const rm_water_model *water, float range)
{
    return CLAMP(range / water->band, 0, RM_WATER_MODEL_BANDS - 1.001F);
}

/* Sums radiance by range, and returns the band within which NEAR_SHARE of the samples lie. */
static int sum_bands(const sampling *s, const rm_water_model *water, double sums[RM_WATER_MODEL_BANDS][4])
{
    double total = 0;
    RM_EACH_OF (const pair, p, s->pairs, (ptrdiff_t)s->count * PARTNERS) {
        for (guint n = 0; n < 2 * p->samples->len; n++) {
            const sample *both = &g_array_index(p->samples, sample, n / 2);
            double *sum = sums[(int)(band_of(water, both->range[n % 2]) + 0.5F)];
            float gain = rm_illumination_gain(&water->illumination, both->x, both->y);
            for (int c = 0; c < 3; c++)
                sum[c] += gain * radiance(water, p->listed[n % 2], c, both->light[n % 2][c], both->range[n % 2]);
            sum[3]++;
            total++;
        }
    }
    int band = 0;
    double within = sums[0][3];
    while (within < NEAR_SHARE * total)
        within += sums[++band][3];
    return band;
}

/* Grey-world white balance on the near reef, and the far reef is taken to have the same hue. Cameras clip the last of
 * the red to nothing, so what is missing of it is made up from the green (Ancuti et al. 2018). */
static void fit_white_balance(const sampling *s, rm_water_model *water)
{
    double sums[RM_WATER_MODEL_BANDS][4] = {0}, near[4] = {0};
    int last_near = sum_bands(s, water, sums);
    for (int band = 0; band <= last_near; band++)
        for (int c = 0; c < 4; c++)
            near[c] += sums[band][c];
    double brightest = fmax(near[0], fmax(near[1], near[2])), balanced = 0;
    for (int c = 0; c < 3; c++) {
        water->white_balance[c] =
            near[c] > 0 ? fminf(powf((float)(brightest / near[c]), CAST_REMOVED), MAX_WHITE_GAIN) : 1;
        if (c == 2)
            water->white_balance[c] = MIN(water->white_balance[c], MAX_BLUE_GAIN * water->white_balance[1]);
        balanced += water->white_balance[c] * near[c] / 3;
    }
    for (int c = 0; c < 3 && balanced > 0; c++)
        water->white_balance[c] *= (float)(MID_GREY * near[3] / balanced);
    for (int band = 0; band < RM_WATER_MODEL_BANDS; band++) {
        const double *sum = sums[band];
        water->red_from_green[band] = band ? water->red_from_green[band - 1] : 0;
        water->blue_kept[band] = band ? water->blue_kept[band - 1] : 1;
        if (sum[3] < BAND_SAMPLES || !(sum[1] * sum[2] * near[1] > 0))
            continue;
        double gain = water->white_balance[0] / water->white_balance[1], as_near = gain * near[0] / near[1];
        double lacking = fmax(as_near, MIN_RED) - gain * sum[0] / sum[1];
        water->red_from_green[band] = (float)(lacking > 0        ? lacking
                                              : band < last_near ? EXCESS_RED_REMOVED * lacking
                                                                 : 0);
        if (band >= last_near)
            water->blue_kept[band] = (float)CLAMP(near[2] / near[1] * sum[1] / sum[2], MIN_BLUE_KEPT, 1);
    }
}

rm_water_model rm_water_model_fit(const rm_map *map, const rm_depth_maps *depths, const int *views, int count,
                                  rm_pool *pool)
{
    g_autofree pair *pairs = g_new(pair, (size_t)count * PARTNERS);
    sampling s = {map, depths, views, count, pairs};
    rm_parallel_for(pool, count, sample_view, &s);
    rm_water_model water = {.band = RM_NOMINAL_ALTITUDE / 3,
                            .exposure = g_malloc_n((size_t)count, sizeof *water.exposure)};
    g_autoptr(rm_block_system) system = system_new(&s);
    for (int channel = 0; channel < 3; channel++)
        fit_channel(&s, system, channel, &water);
    fit_illumination(&s, &water);
    fit_white_balance(&s, &water);
    for (int i = 0; i < count * PARTNERS; i++)
        g_array_unref(pairs[i].samples);
    return water;
}

void rm_water_model_clear(rm_water_model *water)
{
    g_free(water->exposure);
    rm_plane_clear(&water->illumination.gain);
    *water = (rm_water_model){0};
}

/* Highlights roll off instead of clipping. */
RM_INLINE uint8_t encoded(float light)
{
    const float knee = 0.6F, over = MAX(light - knee, 0);
    return (uint8_t)(255 * sqrtf(light - over + over / (1 + over / (1 - knee))) + 0.5F);
}

static float between_bands(const float *values, float band)
{
    return values[(int)band] + (values[(int)band + 1] - values[(int)band]) * (band - (float)(int)band);
}

enum { RUN = 64, GAIN_STEP = 4 };

/* Some cells of a row, in arrays so that the loops over them are vectorised. */
typedef struct {
    float light[3][RUN], range[RUN], gain[RUN], red_from_green[RUN], blue_kept[RUN];
    uint8_t encoded[3][RUN];
} cells;

/* Where nearly all the light is backscatter, the hue of the rest is the model's error, so it fades to grey. */
RM_INLINE void correct(const rm_water_model *restrict water, int listed, cells *restrict run)
{
    for (int i = 0; i < RUN; i++) {
        float light[3], range = run->range[i], green = run->light[1][i] / water->exposure[listed][1];
        float direct = 1 - water->backscatter[1] * (1 - transmission_of(water, 1, range)) / (green + 1e-6F);
        for (int c = 0; c < 3; c++)
            light[c] = run->gain[i] * water->white_balance[c] * radiance(water, listed, c, run->light[c][i], range);
        light[0] = MAX(light[0] + run->red_from_green[i] * light[1], light[0] / 2);
        light[2] *= run->blue_kept[i];
        float grey = (light[0] + 2 * light[1] + light[2]) / 4, hue = CLAMP(direct / SURE_HUE, 0, 1);
        for (int c = 0; c < 3; c++)
            run->light[c][i] = grey + hue * (light[c] - grey);
    }
    for (int c = 0; c < 3; c++)
        for (int i = 0; i < RUN; i++)
            run->encoded[c][i] = encoded(run->light[c][i]);
}

RM_KERNEL(void, rm_water_correct_colours, (water, listed, cam_from_world, view), const rm_water_model *water,
          int listed, const rm_pose *cam_from_world, rm_depth_map *view)
{
    rm_pose world_from_cam = rm_pose_inverse(cam_from_world);
    const rm_pinhole grid = view->grid;
    cells run = {0};
    int listed_cells[RUN], count = 0;
    float gain = 1;
    for (int row = 0, cell = 0; row < grid.height; row++)
        for (int column = 0, since_gain = 0; column < grid.width; column++, cell++) {
            if (view->depth[cell] > 0) {
                if (since_gain++ % GAIN_STEP == 0) { /* it changes over decimetres */
                    rm_vec3 place = rm_pose_apply(&world_from_cam, rm_depth_map_point(view, column, row));
                    gain = rm_illumination_gain(&water->illumination, place.x, place.y);
                }
                float u = (float)column - grid.cx, v = (float)row - grid.cy;
                float range = view->depth[cell] / grid.focal * sqrtf(u * u + v * v + grid.focal * grid.focal);
                const uint8_t seen[3] = {view->colour[cell].red, view->colour[cell].green, view->colour[cell].blue};
                for (int c = 0; c < 3; c++)
                    run.light[c][count] = (float)(seen[c] * seen[c]) * (1.0F / (255 * 255));
                run.range[count] = range;
                run.gain[count] = gain;
                run.red_from_green[count] = between_bands(water->red_from_green, band_of(water, range));
                run.blue_kept[count] = between_bands(water->blue_kept, band_of(water, range));
                listed_cells[count++] = cell;
            } else {
                since_gain = 0;
            }
            if (count < RUN && cell + 1 < grid.width * grid.height)
                continue;
            correct(water, listed, &run);
            for (int i = 0; i < count; i++)
                view->colour[listed_cells[i]] = (rm_colour){run.encoded[0][i], run.encoded[1][i], run.encoded[2][i]};
            count = 0;
        }
}
