#include "ecology/boxed.h"

#include "ecology/body.h"
#include "ecology/ellipsoid.h"
#include "ecology/quarry.h"
#include "ecology/swell.h"

enum { GROUND_ROUNDS = 2, SURE_VIEWS = 12 };

static const double LEAST_INSIDE = 0.65;  /* share of the views that see a facet in which it is inside the box */
static const double FARTHEST = 1.2;       /* radii from the centre, seen from above */
static const double CLEARANCE = 1.5;      /* spacings: lower, level facets are ground */
static const double LEVEL = 0.6;          /* a normal's z */
static const double CORE = 0.8;           /* radii: a solid colony covers this much, even where it lies in a hollow */
static const double LEAST_CLARITY = 0.25; /* as in rm_head */
static const double CRAG_RESIDUALS = 3.5, LEAST_AGREEMENT = 0.5; /* off the body; cosine between their normals */
static const double OUTSIDE_COST = 6, DISTANCE_COST = 1;

/* Per facet: one quarry's votes, and the cost of the best claim so far. */
typedef struct {
    float *cost;
    uint16_t (*votes)[2]; /* outside, inside */
} claims;

/* Where boxes overlap, the smaller is the less likely to hold a facet by chance. */
static void claim(rm_site *site, const GArray *glimpses, const rm_quarry *q, int group, claims *c)
{
    for (int pass = 0; pass < 2; pass++)
        for (guint i = 0; i < q->glimpses->len; i++) {
            const rm_glimpse *g = &g_array_index(glimpses, rm_glimpse, g_array_index(q->glimpses, int, i));
            for (int k = 0; k < g->vote_count; k++) {
                int facet = g->votes[k] / 2;
                uint16_t *votes = c->votes[facet];
                if (pass == 0)
                    votes[g->votes[k] % 2]++;
                if (pass == 0 || votes[0] + votes[1] == 0)
                    continue;
                double inside = votes[1] / (votes[0] + votes[1] + 0.3);
                double out = rm_plan_distance(rm_facet_position(site->facets, facet), q->centre) / q->radius;
                double cost = OUTSIDE_COST * (1 - inside) + DISTANCE_COST * out * out + log(q->radius);
                votes[0] = votes[1] = 0;
                if (inside < LEAST_INSIDE || out > FARTHEST ||
                    (site->group[facet] != RM_NO_GROUP && cost >= c->cost[facet]))
                    continue;
                c->cost[facet] = (float)cost;
                site->group[facet] = group;
                site->ground[facet] = false;
            }
        }
}

typedef struct {
    const rm_site *site;
    const GArray *quarries;
    const rm_lists *members;
    uint8_t *lying; /* of each facet */
} sifting;

static void find_ground(void *context, int group)
{
    const sifting *s = context;
    const rm_site *site = s->site;
    const rm_quarry *q = &g_array_index(s->quarries, rm_quarry, group);
    rm_list facets = rm_lists_at(s->members, group);
    rm_seabed seabed;
    if (facets.count == 0 ||
        !rm_seabed_fit(&(rm_seabed_query){site->facets, site->ground, q->centre, .radius = q->radius}, &seabed))
        return;
    rm_growth growth = site->classes->by_id[q->class_id].growth;
    double core = q->radius * (rm_growth_is_open(growth) ? 0 : growth == RM_GROWTH_ENCRUSTING ? 1 : CORE);
    for (int k = 0; k < facets.count; k++) {
        int facet = facets.items[k];
        rm_vec3 place = rm_facet_position(site->facets, facet);
        double clearance = rm_seabed_clearance(&seabed, place) / site->surface->spacing;
        s->lying[facet] = rm_plan_distance(place, q->centre) > core &&
                          clearance < (rm_facet_normal(site->facets, facet).z > LEVEL ? CLEARANCE : 0);
    }
}

/* On rough ground, crags beside a head stand clear of the seabed too, but they are not on its body. */
static void find_crags(void *context, int group)
{
    const sifting *s = context;
    const rm_site *site = s->site;
    rm_list facets = rm_lists_at(s->members, group);
    rm_growth growth = site->classes->by_id[g_array_index(s->quarries, rm_quarry, group).class_id].growth;
    g_autoptr(rm_body) body = facets.count > 0 && !rm_growth_is_open(growth) ? rm_body_new(site, facets, growth) : NULL;
    if (!body || !body->round) {
        find_ground(context, group);
        return;
    }
    for (int k = 0; k < facets.count; k++) {
        rm_vec3 place = rm_facet_position(site->facets, facets.items[k]);
        double off = rm_ellipsoid_distance(&body->ellipsoid, place) / fmax(body->residual, body->spacing / 2);
        double agreement =
            rm_dot(rm_ellipsoid_normal(&body->ellipsoid, place), rm_facet_normal(site->facets, facets.items[k]));
        bool at_edge = rm_plan_distance(place, body->ellipsoid.centre) > CORE * body->ellipsoid.radii.y;
        s->lying[facets.items[k]] = at_edge && (off > CRAG_RESIDUALS || (off > 0 && agreement < LEAST_AGREEMENT));
    }
}

/* The ground creeps in from outside the boxes, each round from nearer by. */
static void take_out_ground(rm_site *site, const GArray *quarries, rm_pool *pool)
{
    g_autofree uint8_t *lying = g_new0(uint8_t, site->facet_count);
    for (int round = 0; round < GROUND_ROUNDS; round++) {
        g_auto(rm_lists) members = rm_site_members(site);
        rm_parallel_for(pool, members.count, round == 0 ? find_ground : find_crags,
                        &(sifting){site, quarries, &members, lying});
        for (int facet = 0; facet < site->facet_count; facet++)
            if (lying[facet]) {
                site->group[facet] = RM_NO_GROUP;
                site->ground[facet] = true;
            }
    }
}

/* The box of a colony that was not mapped lands on the ground in front of it. Few views then agree, and that ground is
 * no head. */
static void drop_misplaced(rm_site *site, const GArray *quarries)
{
    g_auto(rm_lists) members = rm_site_members(site);
    for (int group = 0; group < members.count; group++) {
        const rm_quarry *q = &g_array_index(quarries, rm_quarry, group);
        rm_list facets = rm_lists_at(&members, group);
        rm_growth growth = site->classes->by_id[q->class_id].growth;
        if (facets.count == 0 || q->glimpses->len >= SURE_VIEWS ||
            (growth != RM_GROWTH_MASSIVE && growth != RM_GROWTH_BARREL))
            continue;
        rm_swell swell = rm_swell_of(site, facets);
        for (int k = 0; k < facets.count && rm_swell_head(&swell).clarity < LEAST_CLARITY; k++) {
            site->group[facets.items[k]] = RM_NO_GROUP;
            site->ground[facets.items[k]] = true;
        }
    }
}

void rm_group_by_boxes(rm_site *site, const rm_map *map, const rm_sight *sight, const rm_boxes *boxes, rm_vec2 filmed,
                       rm_pool *pool)
{
    g_autoptr(GArray) glimpses = rm_glimpses_take(site, map, sight, boxes, filmed, pool);
    g_autoptr(GArray) quarries = rm_quarries_find(site, glimpses);
    claims c = {g_new0(float, site->facet_count), g_malloc0_n(site->facet_count, sizeof *c.votes)};
    site->group_count = (int)quarries->len;
    for (int group = 0; group < site->group_count; group++)
        claim(site, glimpses, &g_array_index(quarries, rm_quarry, group), group, &c);
    g_free(c.cost);
    g_free(c.votes);
    take_out_ground(site, quarries, pool);
    drop_misplaced(site, quarries);
    for (int facet = 0; facet < site->facet_count; facet++)
        if (site->group[facet] != RM_NO_GROUP)
            rm_site_relabel(site, facet, g_array_index(quarries, rm_quarry, site->group[facet]).class_id);
}
