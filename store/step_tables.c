#include "store/step_tables.h"

const weir_step_table weir_step_tables[] = {
    {0},
};
