/* Translates the keys and options of an annotation into C expressions. */
#ifndef CODEGEN_EMIT_PROLOGUE_H
#define CODEGEN_EMIT_PROLOGUE_H

#include "annotation/annotation.h"
#include "emit/step_list.h"

struct prologue build_prologue(struct arena *arena, const struct annotation *annotation);

#endif
