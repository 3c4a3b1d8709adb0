# MovieLens 100K, by GroupLens Research at the University of Minnesota: Harper and Konstan (2015),
# "The MovieLens Datasets: History and Context". It is for research, and may not be redistributed.
entity: user_id
entity_type: int64
sources:
  - name: users
    path: ../../shared/data/movielens-100k/u.user
    csv: {delimiter: "|", columns: [user_id, age, gender, occupation, zip_code]}
    profile: true
    categorical: [gender, occupation]
    numeric: [age]
  - name: ratings
    path: ../../shared/data/movielens-100k/u.data
    csv: {delimiter: "\t", columns: [user_id, movie_id, rating, timestamp]}
    time: timestamp
    categorical: [movie_id]
    numeric: [rating]
