#include "bindings.h"

PyMethodDef decoder_functions[] = {{NULL, NULL, 0, NULL}};
