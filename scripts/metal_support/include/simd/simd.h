// Every kernel that naga writes includes this file, and uses nothing from it.
