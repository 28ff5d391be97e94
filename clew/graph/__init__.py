"""This package builds the LangGraph graph, and starts, resumes and forks the runs that it works on."""
