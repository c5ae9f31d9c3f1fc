#include "ecology/boxed.h"

#include "ecology/quarry.h"
#include "ecology/seabed.h"

enum { GROUND_ROUNDS = 2 };

static const double LEAST_INSIDE = 0.7; /* share of the views that see a facet in which it is inside the box */
static const double FARTHEST = 1.2;     /* radii from the centre, seen from above */
static const double CLEARANCE = 1.5;    /* spacings: lower, level facets are ground */
static const double LEVEL = 0.6;        /* a normal's z */
static const double CORE = 0.75;        /* radii: a solid colony covers this much, even where it lies in a hollow */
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

/* The ground creeps in from outside the boxes, each round from nearer by. */
static void take_out_ground(rm_site *site, const GArray *quarries, rm_pool *pool)
{
    g_autofree uint8_t *lying = g_new0(uint8_t, site->facet_count);
    for (int round = 0; round < GROUND_ROUNDS; round++) {
        g_auto(rm_lists) members = rm_site_members(site);
        rm_parallel_for(pool, members.count, find_ground, &(sifting){site, quarries, &members, lying});
        for (int facet = 0; facet < site->facet_count; facet++)
            if (lying[facet]) {
                site->group[facet] = RM_NO_GROUP;
                site->ground[facet] = true;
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
    for (int facet = 0; facet < site->facet_count; facet++)
        if (site->group[facet] != RM_NO_GROUP)
            rm_site_relabel(site, facet, g_array_index(quarries, rm_quarry, site->group[facet]).class_id);
}
