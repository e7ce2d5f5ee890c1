"""What any program needs: whole files, plain values, progress. Imports nothing else of ours."""
