/* Rugosity, fractal dimension and height range of a height map, by the definitions of habtools. */
#pragma once

/* NaN where there is too little to measure. */
typedef struct {
    double rugosity;          /* surface area over planar area, at `resolution` */
    double fractal_dimension; /* by height variation, in squares from `finest` to `coarsest` wide */
    double height_range;
    double resolution, finest, coarsest;
} rm_relief;
