#include "support/check.h"

void check_between(const char *text, double value, double low, double high, const char *file, int line)
{
    if (value >= low && value <= high)
        return;
    print_error("%s is %.9g, outside %.9g to %.9g\n", text, value, low, high);
    _fail(file, line);
}
