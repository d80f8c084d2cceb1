/* Decides whether the compiler must preprocess a file to confirm libclang's branches of #if. */
#ifndef CODEGEN_REVIEW_CONDITIONALS_H
#define CODEGEN_REVIEW_CONDITIONALS_H

#include "review/collect/project_files.h"

/* False if each condition in the project's files depends only on macros that the project, its
 * command line or the compiler defines, or that nothing defines. */
bool may_depend_on_compiler(struct project_files *files);

#endif
