/*
 * Whether a snapshot may hold a C++ view of text. Only then does its file need the literals that
 * such a view can point at. Nearly every program's debug info has the type, so that says nothing.
 */
#pragma once

#include "core/file/catalog.h"

/* Notes the types from which the snapshot's bytes can be reached. Its modules must be listed. */
ms_error *ms_catalog_add_holders(ms_catalog *catalog, const ms_snapshot *snapshot);
/* Once the catalog has all that those lead to: sets `has_text_views` if any of it is a view. */
ms_error *ms_catalog_find_text_views(ms_catalog *catalog);
