#pragma once

// SIGINT and SIGTERM ask the work to end, so that its files are readable. If it then stands still
// for a few seconds, the process exits with status 1.

namespace clnn::tool {

void catch_interrupts();
bool is_interrupted();
// Puts that exit off. Any thread may call it.
void note_progress();

}  // namespace clnn::tool
